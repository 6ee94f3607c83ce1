"""A release breaks one slice of a live service, and a chat is told in a sentence.

    python examples/incident.py

The service appends its predictions to a log, which `streamprc watch` follows. The chat is a small
server that prints what it is sent. Steps are a second long here, where real ones are hours.
"""

import json
import os
import queue
import random
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ROWS_A_SECOND = 1000
messages = queue.Queue()


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Service:
    def __init__(self, log):
        self.log, self.random, self.is_broken = log, random.Random(0), False
        self.now = time.time() - 60  # It has a minute of history to write first.

    def prediction(self):
        app, system = self.random.choice(["4.1", "4.2"]), self.random.choice(["android", "ios"])
        is_fraud = self.random.random() < 0.4
        recall = 0.3 if self.is_broken and (app, system) == ("4.2", "android") else 0.9
        is_flagged = self.random.random() < (recall if is_fraud else 0.05)
        return {"t": self.now, "app": app, "os": system, "y_true": is_fraud, "y_pred": is_flagged}

    def run(self, seconds):
        """Until the time is up, or the chat has a message."""
        end = time.time() + seconds
        while self.now < end and messages.empty():
            self.log.write(json.dumps(self.prediction()) + "\n")
            self.now += 1 / ROWS_A_SECOND
            time.sleep(max(self.now - time.time(), 0))
        if not messages.empty():
            print(f"chat: {messages.get()['text']}", flush=True)


def main():
    chat = HTTPServer(("127.0.0.1", 0), Chat)
    threading.Thread(target=chat.serve_forever, daemon=True).start()
    webhook = {"STREAMPRC_WEBHOOK": f"http://127.0.0.1:{chat.server_port}/", "no_proxy": "*"}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w", buffering=1) as log:
        watch = [Path(sys.executable).with_name("streamprc"), "watch", log.name, "--time", "t"]
        watch += ["--every", "1s", "--by", "app", "--explain", "os"]
        monitor = subprocess.Popen(watch, env=os.environ | webhook, stdout=subprocess.DEVNULL)
        with monitor:
            try:
                service = Service(log)
                service.run(seconds=2)
                print("A bad release goes out.", flush=True)
                service.is_broken = True
                service.run(seconds=60)
                print("It is rolled back.", flush=True)
                service.is_broken = False
                service.run(seconds=60)
            finally:
                monitor.terminate()


if __name__ == "__main__":
    main()
