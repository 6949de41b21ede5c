"""Lower the network's loss on labelled pieces, an epoch at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from chordpath.harmony.fitting.dataset import UNKNOWN, Batch, Sample, batches
from chordpath.harmony.fitting.network import STRIDE, Network
from chordpath.harmony.full.vocabulary import Vocabulary
from chordpath.optimisers import has_bfloat16, scheduled

# The chord and the tonicized key follow from the function, but asking for them too speeds learning.
BY_DURATION = {"key": 1.0, "function": 1.0, "inversion": 1.0, "chord": 0.3, "tonicized": 0.3}
BY_FRAME = {"change": 0.25, "cadence": 2.0, "phrase_end": 1.0}


def errors_of(network: Network, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
    """The cross entropy of each output head in each frame, and the frames' weights."""
    device = network.mode.device
    given = {name: torch.from_numpy(values).to(device) for name, values in batch.items()}
    target = {name: given[name].flatten() for name in (*BY_DURATION, *BY_FRAME, "weight")}
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda" or has_bfloat16()):
        scores = network(given["pitches"], given["frames"], given["mixture"])
        heard = scores.key.argmax(dim=1)
        key = torch.where(target["key"] == UNKNOWN, heard, target["key"])
        cadence, end = network.phrases(scores.summary, heard[:, None], given["pitches"], given["frames"])
        logits = scores._asdict() | {
            "function": network.functions(scores, key[:, None])[:, 0],
            "inversion": network.inversions_of(scores, target["chord"].clamp(0)),
            "cadence": cadence,
            "phrase_end": functional.pad(end[:, None], (1, 0)),
        }
    errors = {
        name: functional.cross_entropy(logits[name], target[name], ignore_index=UNKNOWN, reduction="none")
        for name in BY_DURATION | BY_FRAME
    }
    # Where only the chord is known, any function of that chord in the key is right.
    fits = network.chord_of[key] == target["chord"][:, None]
    chance = (logits["function"].softmax(dim=1) * fits).sum(dim=1)
    errors["function"] -= (fits.any(dim=1) & (target["function"] == UNKNOWN)) * (chance + 1e-9).log()
    return errors, target["weight"]


@torch.no_grad()
def expected_accuracy(network: Network, samples: Sequence[Sample], vocabulary: Vocabulary) -> float:
    """The mean probability that the network gives to all that the labels state, over the labelled time."""
    right = total = 0.0
    for sample in samples:
        frames = sample.frames(vocabulary, None)
        count = len(frames["weight"])
        rows = np.arange(count + -count % STRIDE).clip(max=count - 1)[None]
        errors, _ = errors_of(network, {name: values[rows] for name, values in frames.items()})
        chance = torch.exp(-errors["key"] - errors["function"] - errors["inversion"])[:count].cpu().numpy()
        weight = frames["weight"] * ((frames["key"] != UNKNOWN) | (frames["chord"] != UNKNOWN))
        right, total = right + float(chance @ weight), total + float(weight.sum())
    return right / max(total, 1e-9)


def run_epoch(
    network: Network,
    optimisers: Sequence[Optimizer],
    samples: Sequence[Sample],
    vocabulary: Vocabulary,
    rate: float,
    place: tuple[int, int],
    seed: int,
) -> float:
    """One pass over the samples, and its mean loss. `place` is the epochs done and the epochs in all."""
    epoch, epochs = place
    random, history = np.random.default_rng([seed, epoch]), []
    torch.manual_seed(int(random.integers(2**31)))
    network.train()
    for share, batch in batches(samples, vocabulary, random):
        network.zero_grad()
        errors, weight = errors_of(network, batch)
        terms = [share * (errors[name] * weight).mean() for name, share in BY_DURATION.items()]
        loss = torch.stack([*terms, *(share * errors[name].mean() for name, share in BY_FRAME.items())]).sum()
        loss.backward()
        history.append(loss.detach())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        done = (epoch + share) / epochs
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = scheduled(rate, done)
            optimiser.step()
    network.eval()
    return float(torch.stack(history).mean())
