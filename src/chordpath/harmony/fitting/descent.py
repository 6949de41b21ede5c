"""Lower the network's loss against labels or against other networks, an epoch at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from chordpath.harmony.fitting.dataset import UNKNOWN, Epoch, Sample, batches
from chordpath.harmony.fitting.network import STRIDE, Network
from chordpath.harmony.fitting.repertoires import FAVOUR
from chordpath.harmony.full.vocabulary import Vocabulary
from chordpath.optimisers import has_bfloat16, scheduled

# The chord and the tonicized key follow from the function, but asking for them too speeds learning.
BY_DURATION = {"key": 1.0, "function": 1.0, "inversion": 1.0, "chord": 0.3, "tonicized": 0.3}
BY_FRAME = {"change": 0.25, "cadence": 2.0, "phrase_end": 1.0}
HEADS = (*BY_DURATION, *BY_FRAME)
MIXED = 0.5


def _logits(
    network: Network, given: dict[str, Tensor], choose: Callable[[str, Tensor], Tensor]
) -> dict[str, Tensor]:
    """Of each output head. Functions and inversions suppose the key and chord that `choose` picks."""
    device = network.mode.device.type
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or has_bfloat16()):
        scores = network(given["pitches"], given["frames"], given["mixture"])
        heard = scores.key.argmax(dim=1, keepdim=True)
        cadence, end = network.phrases(scores.summary, heard, given["pitches"], given["frames"])
        return scores._asdict() | {
            "function": network.functions(scores, choose("key", scores.key)[:, None])[:, 0],
            "inversion": network.inversions_of(scores, choose("chord", scores.chord)),
            "cadence": cadence,
            "phrase_end": functional.pad(end[:, None], (1, 0)),
        }


def label_errors(network: Network, given: dict[str, Tensor]) -> dict[str, Tensor]:
    """The cross entropy of each output head in each frame, against the labels."""
    target = {name: given[name].flatten() for name in HEADS}

    def labelled(name: str, logits: Tensor) -> Tensor:
        return torch.where(target[name] == UNKNOWN, logits.argmax(dim=1), target[name])

    logits = _logits(network, given, labelled)
    errors = {
        name: functional.cross_entropy(logits[name], target[name], ignore_index=UNKNOWN, reduction="none")
        for name in HEADS
    }
    # Where only the chord is known, any function of that chord in the key is right.
    fits = network.chord_of[labelled("key", logits["key"])] == target["chord"][:, None]
    chance = (logits["function"].softmax(dim=1) * fits).sum(dim=1)
    errors["function"] -= (fits.any(dim=1) & (target["function"] == UNKNOWN)) * (chance + 1e-9).log()
    return errors


def teacher_errors(
    teachers: Sequence[Network], network: Network, given: dict[str, Tensor]
) -> dict[str, Tensor]:
    """The same against one of the teachers. Over many batches the network learns what they say on average.

    Half of the windows are mixed with another repertoire of their style, as the classifier may mix them.
    """
    own, classifier, drawn = given["mixture"], network.classifier, dict[str, Tensor]()
    kin = own[:, 0] @ classifier.styles @ classifier.styles.T * (FAVOUR * classifier.favoured).exp()
    other = functional.one_hot(_drawn(kin), kin.shape[1])[:, None]
    share, luck = torch.rand(2, len(own), 1, 1, device=own.device)
    share = (1 - (1 - share) / MIXED).clamp(min=0)

    def draw(name: str, logits: Tensor) -> Tensor:
        return drawn.setdefault(name, _drawn(logits.softmax(dim=1)))

    with torch.no_grad():
        teacher = teachers[int(torch.randint(len(teachers), ()))]
        taught = _logits(teacher, given | {"mixture": torch.where(luck < share, other, own)}, draw)
    logits = _logits(network, given | {"mixture": own + share * (other - own)}, lambda name, _: drawn[name])
    return {
        name: functional.cross_entropy(logits[name], taught[name].softmax(dim=1), reduction="none")
        for name in HEADS
    }


def _drawn(weights: Tensor) -> Tensor:
    """A column of each row, by its weight. `torch.multinomial` would wait for the GPU."""
    return (weights / torch.empty_like(weights).exponential_()).argmax(dim=1)


@torch.no_grad()
def expected_accuracy(network: Network, samples: Sequence[Sample], vocabulary: Vocabulary) -> float:
    """The mean probability that the network gives to all that the labels state, over the labelled time."""
    right = total = 0.0
    for sample in samples:
        frames = sample.frames(vocabulary, None)
        count = len(frames["weight"])
        rows = np.arange(count + -count % STRIDE).clip(max=count - 1)[None]
        given = {name: torch.from_numpy(v[rows]).to(network.mode.device) for name, v in frames.items()}
        errors = label_errors(network, given)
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
    teachers: Sequence[Network] = (),
) -> float:
    """One pass over the samples, and its mean loss. `place` is the epochs done and the epochs in all."""
    epoch, epochs = place
    random, history = np.random.default_rng([seed, epoch]), []
    torch.manual_seed(int(random.integers(2**31)))
    network.train(not teachers)  # Their doubts keep it from learning by heart, in place of dropout.
    network.context.memory.train()  # A GPU asks for this, and it drops nothing.
    for share, given in batches(Epoch(samples, vocabulary, random), network.mode.device):
        network.zero_grad()
        weight = given["weight"].flatten()
        errors = teacher_errors(teachers, network, given) if teachers else label_errors(network, given)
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
