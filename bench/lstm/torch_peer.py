"""Benchmark baseline for `adloop attribute --model lstm`: the same network in PyTorch.

    python torch_peer.py HIDDEN EPOCHS <journeys.jsonl

Prints the journeys trained in a CPU second, on one thread. The time leaves out the imports, the
reading and the building of batches. Batches hold journeys of like length, so padding costs little.
"""

import json
import sys
import time

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

BATCH, EMBEDDING, BRANCH = 256, 16, 16


class Network(nn.Module):
    def __init__(self, tokens: int, controls: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, EMBEDDING)
        self.lstm = nn.LSTM(EMBEDDING + 1, hidden, batch_first=True)
        self.key, self.query = nn.Linear(hidden, hidden), nn.Linear(hidden, 1)
        self.decay = nn.Parameter(torch.tensor(-3.0))
        self.branch, self.output = nn.Linear(controls, BRANCH), nn.Linear(hidden + BRANCH, 1)

    def forward(self, tokens: Tensor, ages: Tensor, padding: Tensor, controls: Tensor) -> Tensor:
        states, _ = self.lstm(torch.cat([self.embedding(tokens), ages.log1p().unsqueeze(2)], 2))
        scores = self.query(self.key(states).tanh()).squeeze(2)
        scores = scores - functional.softplus(self.decay) * ages
        attention = scores.masked_fill(padding, -torch.inf).softmax(1)
        journey = (attention.unsqueeze(2) * states).sum(1)
        return self.output(torch.cat([journey, self.branch(controls).tanh()], 1)).squeeze(1)


def read_batches() -> list[list[Tensor]]:
    """Token 0 is padding, 1 is the start, and the channels follow."""
    journeys = sorted(map(json.loads, sys.stdin), key=lambda j: len(j["channels"]))
    batches = []
    for first in range(0, len(journeys), BATCH):
        some = journeys[first : first + BATCH]
        tokens = pad_sequence([torch.tensor([-1, *j["channels"]]) + 2 for j in some], True)
        ages = pad_sequence([torch.tensor([0.0, *j["ages"]]) for j in some], True)
        controls = torch.tensor([j["controls"] for j in some], dtype=torch.float32)
        labels = torch.tensor([j["converted"] for j in some], dtype=torch.float32)
        batches.append([tokens, ages, tokens == 0, controls, labels])
    return batches


def main(hidden: int, epochs: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    batches = read_batches()
    network = Network(max(int(b[0].max()) for b in batches) + 1, batches[0][3].shape[1], hidden)
    adam = torch.optim.Adam(network.parameters(), 0.003)
    journeys, start = 0, time.process_time()
    for _ in range(epochs):
        for i in torch.randperm(len(batches)).tolist():
            *inputs, labels = batches[i]
            adam.zero_grad()
            functional.binary_cross_entropy_with_logits(network(*inputs), labels).backward()
            adam.step()
            journeys += len(labels)
    print(journeys / (time.process_time() - start))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
