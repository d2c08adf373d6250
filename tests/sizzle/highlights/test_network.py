"""The network against the paper's equations, written out clip by clip in float64."""

import math

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sizzle.highlights.batch import Batch, padded
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.loss import weighted_cross_entropy
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.network import HighlightNetwork
from sizzle.highlights.recipe import Recipe, RecipeSettings
from sizzle.highlights.training import Trainer

WIDTHS = Widths(7, 5)
VARIANTS = [
    {},
    {"sentinel": False},
    {"attention": "classic"},
    *({"architecture": name} for name in ("visual", "audio", "early", "late")),
]


def video(n_clips, seed=0, lacking=None):
    generator = np.random.default_rng(seed)
    visual, audio = (generator.normal(size=(n_clips, width)).astype(np.float32) for width in WIDTHS)
    targets = (np.arange(n_clips) % 3 == 1).astype(np.float32)
    return Example(None if lacking == "visual" else visual, None if lacking == "audio" else audio, targets)


def random_network(**changes):
    """No weight is left at its first value, as a sentinel of 0 or equal α would hide mistakes."""
    recipe = Recipe(network_width=8, c=0.3, dropout=0.0, **changes)
    torch.manual_seed(1)
    network = HighlightNetwork(recipe, WIDTHS)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.45)
    return network, recipe


class Paper:
    def __init__(self, network, recipe):
        self.w = {name: value.double().numpy() for name, value in network.state_dict().items()}
        self.recipe = recipe
        self.on_sentinel = []

    def linear(self, name, x):
        return self.w[f"{name}.weight"] @ x + self.w.get(f"{name}.bias", 0)

    def attend(self, layer, asking, attended, noise=None):
        n, c, disentangled = len(asking), self.recipe.c, self.recipe.attention == "disentangled"
        sequence = attended if noise is None else [*attended, noise]  # Eq. 11, 12
        q_hat = [self.linear(f"{layer}.query", x) for x in asking]  # Eq. 3
        k_hat = [self.linear(f"{layer}.key", x) for x in sequence]  # Eq. 4
        q = [one - disentangled * sum(q_hat) / n for one in q_hat]  # Eq. 1, 13
        k = [one - disentangled * sum(k_hat[:n]) / n for one in k_hat]  # Eq. 2, 14
        g = [self.linear(f"{layer}.value", x) for x in sequence]  # Eq. 7, 16
        m = [self.linear(f"{layer}.unary", x)[0] for x in sequence] if disentangled else None  # Eq. 5, 15
        out, shares = [], []
        for i in range(n):
            omega = []
            for j in range(len(sequence)):  # Eq. 6, 17, 18
                weight = math.exp(c * q[i] @ k[j]) / sum(math.exp(c * q[i] @ other) for other in k)
                omega.append(weight + (math.exp(m[j]) / sum(map(math.exp, m)) if disentangled else 0))
            out.append(sum(omega[j] * g[j] for j in range(len(sequence))) + attended[i])  # Eq. 8, 9, 10, 19
            shares.append(omega[-1] / sum(omega))
        if noise is not None:
            self.on_sentinel.append(shares)
        return out

    def self_attended(self, name, features):
        projected = [self.linear(f"project.{name}", x) for x in features]
        return self.attend(f"attend.{name}", projected, projected)

    def fused(self, example):
        architecture = self.recipe.architecture
        if architecture == "early":
            return self.self_attended("both", np.hstack([example.visual, example.audio]))
        if architecture in ("visual", "audio"):
            return self.self_attended(architecture, getattr(example, architecture))
        vv, aa = self.self_attended("visual", example.visual), self.self_attended("audio", example.audio)
        if architecture == "late":
            return [v + a for v, a in zip(vv, aa, strict=True)]
        av = self.attend("to_audio", vv, aa, self.w.get("to_audio.sentinel"))
        va = self.attend("to_visual", aa, vv, self.w.get("to_visual.sentinel"))
        alpha = np.exp(self.w["fusion.log_alpha"]) / np.exp(self.w["fusion.log_alpha"]).sum()
        return [alpha[0] * vv[i] + alpha[1] * va[i] + alpha[2] * av[i] + alpha[3] * aa[i] for i in range(len(vv))]

    def f(self, first, x):
        normed = (x - x.mean()) / math.sqrt(x.var() + 1e-5)
        normed = normed * self.w[f"classifier.{first}.weight"] + self.w[f"classifier.{first}.bias"]
        return self.linear(f"classifier.{first + 2}", normed)

    def scores(self, example):
        return [1 / (1 + math.exp(-self.f(4, np.maximum(self.f(0, z), 0))[0])) for z in self.fused(example)]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_scores_and_loss_follow_the_equations(variant):
    network, recipe = random_network(**variant)
    example, paper = video(6), Paper(network, recipe)
    expected = paper.scores(example)
    assert np.ptp(expected) > 1e-3

    scored = HighlightModel(recipe, WIDTHS, {}, network=network).score(example)
    np.testing.assert_allclose(scored.scores, expected, rtol=0, atol=1e-5)
    if paper.on_sentinel:
        np.testing.assert_allclose(scored.sentinel_attention, np.mean(paper.on_sentinel, axis=0), rtol=0, atol=1e-5)
    else:
        assert scored.sentinel_attention is None

    trainer = Trainer(RecipeSettings(recipe="paper", network_width=8, c=0.3, dropout=0, **variant), [example])
    trainer.network_trainer.network.load_state_dict(network.state_dict())
    pairs = zip(example.targets.tolist(), expected, strict=True)
    loss = sum(-(5 * y * math.log(s) + (1 - y) * math.log(1 - s)) for y, s in pairs)
    assert trainer.train_epoch([example]) == pytest.approx(loss, abs=1e-5)


def test_the_paper_recipe_has_the_papers_settings():
    trainer = Trainer(RecipeSettings(recipe="paper"), [video(3)])
    printed = {"network_width": 512, "c": 0.06, "w_p": 5, "dropout": 0.5, "learning_rate": 5e-5, "epochs": 30}
    assert printed.items() <= trainer.recipe.model_dump().items()
    assert type(trainer.network_trainer.network) is HighlightNetwork
    assert (
        not trainer.network_trainer.network.to_audio.sentinel.any()
        and not trainer.network_trainer.network.to_visual.sentinel.any()
    )


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_padded_batch_equals_its_videos_one_by_one(variant):
    videos = [video(9), video(1, 1), video(4, 2, lacking="audio"), video(6, 3, lacking="visual")]
    trainer = Trainer(RecipeSettings(recipe="paper", network_width=8, dropout=0, **variant), videos)
    for parameter in trainer.network_trainer.network.parameters():
        torch.nn.init.normal_(parameter, std=0.45)
    for training in (True, False):
        together, _ = trainer.network_trainer.network.train(training)(Batch.of(videos, trainer.widths))
        for row, one in zip(together, videos, strict=True):
            alone, _ = trainer.network_trainer.network(Batch.of([one], trainer.widths))
            torch.testing.assert_close(row[: one.n_clips], alone[0], rtol=0, atol=1e-5)


def test_a_missing_modality_leaves_only_the_sentinel_to_attend_to():
    network, _ = random_network()
    features, real = torch.randn(2, 4, 8), torch.ones(2, 4, dtype=torch.bool)
    _, shares = network.eval().to_audio(features, features, real, torch.tensor([False, True]))
    assert shares[0].tolist() == pytest.approx([1] * 4) and shares[1].max() < 0.99


def test_the_loss_leaves_out_padding_and_unreviewed_clips():
    logits, targets = (
        torch.tensor([[0.5, -1.0, 2.0, 9.0], [1.0, 2.0, 7.0, 7.0]]),
        padded([[1, 0, 0.25, 1], [0, 0]], "cpu"),
    )
    reviewed = padded([[1, 1, 1, 0], [1, 1]], "cpu")
    scores, y = logits.sigmoid().tolist(), targets.tolist()
    entropy = -sum(3 * y[0][i] * math.log(scores[0][i]) + (1 - y[0][i]) * math.log(1 - scores[0][i]) for i in range(3))
    assert weighted_cross_entropy(logits, targets, reviewed, 3)[0].item() == pytest.approx(entropy)


class LargestTensor(TorchDispatchMode):
    values = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            self.values = max(self.values, tensor.untyped_storage().nbytes() // tensor.element_size())
        return result


@pytest.mark.parametrize("n_clips", [1500, pytest.param(12_000, marks=pytest.mark.soak)])
def test_a_long_video_needs_no_matrix_of_clips_by_clips(n_clips):
    trainer, long = Trainer(RecipeSettings(recipe="paper", network_width=8), [video(20)]), video(n_clips)
    with LargestTensor() as largest:
        trainer.train_epoch([long])
    # In inference mode, the dispatcher would not show what attention is made of.
    with torch.no_grad(), largest:
        logits, _ = trainer.network_trainer.network.eval()(Batch.of([long], WIDTHS))
    assert logits.isfinite().all()
    assert n_clips <= largest.values < 50 * n_clips
