"""Servers of our own on 127.0.0.1: moto's S3, PostgreSQL, and librdkafka's mock of Kafka."""

import glob
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
PASSWORD = "s3cr3t-w0rd"
AWS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": PASSWORD,
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": HOST,
    "no_proxy": HOST,
}


@contextmanager
def closed_port():
    """It is ours for the time, and refuses every connection."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield held.getsockname()[1]


class Relay:
    """A way to one of our servers that a test can cut."""

    def __init__(self, target):
        self._target, self._open, self._is_cut = target, [], False
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._is_cut:
                    near.close()
                    continue
                far = socket.create_connection((HOST, self._target))
                self._open += near, far
                for ends in (near, far), (far, near):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        _hang_up(sink)

    def cut(self):
        self._is_cut = True
        while self._open:
            _hang_up(self._open.pop())

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        _hang_up(self._listener)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


class S3:
    def __init__(self):
        import boto3
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        app, self.requests = create_backend_app("s3"), []

        def recording(environment, respond):
            self.requests.append(environment["RAW_URI"])
            return app(environment, respond)

        self._server = make_server(HOST, 0, recording, threaded=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.port = self._server.server_port
        self.endpoint = f"http://{HOST}:{self.port}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name=AWS["AWS_REGION"],
            aws_access_key_id=AWS["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=PASSWORD,
        )

    def close(self):
        self._server.shutdown()


def postgres_programs():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="")
    return Path(found).resolve().parent if found else None


class Postgres:
    """`reader` may only select. `owner` may do anything."""

    def __init__(self):
        self._home = Path(tempfile.mkdtemp())
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._home, self._user)
        (self._home / "password").write_text(PASSWORD)
        self._run("initdb", "-U", "owner", "--pwfile=password", "-A", "md5", "-E", "UTF8", "-N")
        with closed_port() as self.port:
            settings = f"-h {HOST} -p {self.port} -k '' -F"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        self._connection = self.connect()
        self.execute(f"CREATE USER reader PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._home, user=self._user, check=True, capture_output=True)

    def uri(self, login=f"reader:{PASSWORD}", port=None):
        return f"postgresql://{login}@{HOST}:{port or self.port}/postgres"

    def connect(self):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(self.uri(f"owner:{PASSWORD}"), autocommit=True)

    def execute(self, script, connection=None):
        with (connection or self._connection).cursor() as cursor:
            for statement in script.split(";\n"):
                cursor.executescript(statement)

    def value(self, query):
        with self._connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchall()[0][0]

    @contextmanager
    def transaction(self, script):
        """It commits at the end of the block."""
        with self.connect() as connection:
            self.execute(f"BEGIN;\n{script}", connection)
            yield lambda more: self.execute(more, connection)
            self.execute("COMMIT", connection)

    def close(self):
        self._connection.close()
        self._run("pg_ctl", "stop", "-m", "immediate")
        shutil.rmtree(self._home)


_MOCK = """
import sys, confluent_kafka
producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
print(producer.list_topics(timeout=30).brokers.popitem()[1].port, flush=True)
sys.stdin.read()
"""


class Kafka:
    """The mock lives in a producer. Each topic has four partitions, of at most 5 MiB.

    A broker tells its clients its own port, so no relay can cut it off. It is frozen instead.
    """

    def __init__(self):
        from confluent_kafka import Producer

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._mock = subprocess.Popen([sys.executable, "-c", _MOCK], **pipes)
        self.port = int(self._mock.stdout.readline())
        self.broker = f"{HOST}:{self.port}"
        self._producer = Producer({"bootstrap.servers": self.broker, "log_level": 0})

    def send(self, topic, values, partition=None):
        self._producer.list_topics(topic, 20)
        for n, value in enumerate(values):
            self._producer.produce(
                topic, value, partition=n % 4 if partition is None else partition
            )
        assert not self._producer.flush(20)

    def cut(self):
        self._mock.send_signal(signal.SIGSTOP)

    def mend(self):
        self._mock.send_signal(signal.SIGCONT)

    def close(self):
        del self._producer
        with self._mock:
            self._mock.kill()
