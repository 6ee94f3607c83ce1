"""Two processes score a tagger on padded sentences, and merge their counts. Needs torchmetrics.

python examples/torch_workers.py
"""

import os
import socket
import tempfile

import torch
import torch.distributed as dist
from torchmetrics.classification import MulticlassF1Score

from streamprc import Confusion, dumps, loads, merge

WORKERS, TAGS, PADDING = 2, 5, -100


def batches(seed):
    """Features of 32 sentences of up to 20 tokens, and their tags."""
    rng = torch.Generator().manual_seed(seed)
    for _ in range(20):
        tags = torch.randint(TAGS, (32, 20), generator=rng)
        features = torch.eye(TAGS)[tags] + torch.randn(32, 20, TAGS, generator=rng) / 2
        tags[torch.arange(20) >= torch.randint(5, 21, (32, 1), generator=rng)] = PADDING
        yield features, tags


def work(rank, meeting):
    dist.init_process_group("gloo", f"file://{meeting}", world_size=WORKERS, rank=rank)
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(TAGS, TAGS))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.2)
    ours, theirs = Confusion(ignore=PADDING), MulticlassF1Score(TAGS, ignore_index=PADDING)
    for features, tags in batches(rank):
        logits, tags = model(features).flatten(0, 1), tags.flatten()
        ours.update_many(tags, logits.argmax(-1))  # The truth comes first here...
        theirs.update(logits, tags)  # ...and last in torchmetrics.
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, tags).backward()
        optimizer.step()

    shards = [None] * WORKERS
    dist.all_gather_object(shards, dumps(ours))
    total, their_f1 = merge(map(loads, shards)), theirs.compute()
    if rank == 0:
        print(f"{total.n:,} tokens, and {total.ignored:,} of padding")
        print(f"macro F1 by streamprc    {total.f1('macro'):.6f}")
        print(f"macro F1 by torchmetrics {their_f1:.6f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ["GLOO_SOCKET_IFNAME"] = loopback  # so that it listens on 127.0.0.1 only
    with tempfile.TemporaryDirectory() as folder:
        # A spawned worker may abort as Python shuts down under Gloo's threads. These skip that.
        meeting = f"{folder}/meeting"
        torch.multiprocessing.start_processes(work, (meeting,), WORKERS, start_method="forkserver")
