"""Fits the head that notices "off the record" among other words, and adds it to the weights.

What a message wants is read from the mean of its tokens, in which a short wish drowns. This head
scores each token, and the highest score counts. The rest of the reader stays as it is.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from memproxy.language.network import base
from memproxy.language.network.runtime import READER_WEIGHTS, load_network
from training.examples import ASIDE, Examples, Message, read_examples
from training.network import SECRET_SIGNS
from training.retyping import retyped, with_aside

type Case = tuple[Tensor, bool]
"""A message's token vectors, and whether it is off the record."""

EPOCHS, DROPOUT = 10, 0.1
USES_OF_AN_ASIDE = 16
LONGEST = 110
"""In tokens."""


def lessons(examples: Examples, chance: random.Random) -> list[Message]:
    told = [message for person in examples.people for message in person.messages]
    messages = [message for message in examples.messages + told if message.want]
    asides = [message for message in messages if ASIDE in (message.labels or ())]
    plain = [m for m in messages if m.want not in ("secret", "forget") and m not in asides]
    short = [message for message in plain if len(message.text) < 200]
    joined = [with_aside(aside, short, chance) for aside in asides * USES_OF_AN_ASIDE]
    return [retyped(message, chance) for message in messages + joined]


def read(messages: list[Message]) -> list[Case]:
    network = load_network()

    def case(message: Message) -> Case:
        vectors = network.for_reading(network.tokenizer.ids(message.text)[:LONGEST])
        return torch.tensor(vectors, dtype=torch.half), message.want == "secret"

    whole = [m for m in messages if m.want != "secret" or len(m.text) < 3 * LONGEST]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(case, whole))


def fit(cases: list[Case], chance: random.Random) -> dict[str, nn.Linear]:
    torch.manual_seed(0)
    hidden, last = nn.Linear(base.WIDTH, SECRET_SIGNS), nn.Linear(SECRET_SIGNS, 1)
    head = nn.Sequential(nn.Dropout(DROPOUT), hidden, nn.ReLU(), last)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    batches = [b for _ in range(EPOCHS) for b in batched(chance.sample(cases, len(cases)), 64)]
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=len(batches))
    for batch in batches:
        texts, wanted = zip(*batch, strict=True)
        scores = head(torch.cat(texts).float()).split([len(text) for text in texts])
        highest = torch.stack([each.max() for each in scores])
        loss = functional.binary_cross_entropy_with_logits(highest, torch.tensor(wanted).float())
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        rates.step()
    return {"secret_signs": hidden, "secret": last}


def save(layers: dict[str, nn.Linear]) -> None:
    weights = dict(np.load(READER_WEIGHTS))
    for name, layer in layers.items():
        for part, value in layer.state_dict().items():
            weights[f"heads.{name}.{part}"] = value.half().numpy()
    np.savez(READER_WEIGHTS, allow_pickle=False, **weights)


if __name__ == "__main__":
    seeded = random.Random(0)
    save(fit(read(lessons(read_examples(), seeded)), seeded))
