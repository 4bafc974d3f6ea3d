"""The network of `adloop attribute --model lstm` in PyTorch, on one thread.

Only training is timed. Batches hold journeys of like length, so padding costs little.
"""

import numpy as np
import pandas as pd
import torch
from peer import Figures, main, timed
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional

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


def read_batches(path: str, share: float) -> list[list[Tensor]]:
    """Token 0 is padding, 1 is the start, and the channels follow."""
    rows = pd.read_csv(path, parse_dates=["time", "end_time"])
    rows = rows[rows.journey_id < share * rows.journey_id.nunique()]
    journeys, touches = rows.drop_duplicates("journey_id"), rows.dropna(subset="channel")
    place = touches.journey_id.to_numpy(), touches.groupby("journey_id").cumcount().to_numpy() + 1
    tokens = np.zeros((len(journeys), place[1].max() + 1), np.int64)
    ages = np.zeros(tokens.shape, np.float32)
    tokens[:, 0], tokens[place] = 1, pd.factorize(touches.channel)[0] + 2
    ages[place] = (touches.end_time - touches.time).dt.total_seconds() / 86400
    controls = journeys.iloc[:, 6:].to_numpy(np.float32)
    labels, lengths = journeys.converted.to_numpy(np.float32), (tokens > 0).sum(1)
    batches = []
    for some in np.array_split(lengths.argsort(), -(-len(journeys) // BATCH)):
        steps = np.s_[some, : lengths[some].max()]
        parts = tokens[steps], ages[steps], tokens[steps] == 0, controls[some], labels[some]
        batches.append([torch.tensor(part) for part in parts])
    return batches


def train(path: str, share: str, hidden: str, epochs: str) -> Figures:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    batches = read_batches(path, float(share))
    tokens = max(int(batch[0].max()) for batch in batches) + 1
    network = Network(tokens, batches[0][3].shape[1], int(hidden))
    adam = torch.optim.Adam(network.parameters(), 0.003)
    with timed():
        for _ in range(int(epochs)):
            for i in torch.randperm(len(batches)).tolist():
                *inputs, labels = batches[i]
                adam.zero_grad()
                functional.binary_cross_entropy_with_logits(network(*inputs), labels).backward()
                adam.step()
    with torch.no_grad():
        scores = torch.cat([network(*batch[:-1]) for batch in batches])
    return {"auc": roc_auc_score(torch.cat([batch[-1] for batch in batches]), scores)}


if __name__ == "__main__":
    main(train)
