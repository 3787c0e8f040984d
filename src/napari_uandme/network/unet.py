"""A 1D U-Net 3+ over ragged tracks, which also reads a summary of the whole experiment.

Activations are (rows, channels), with tracks end to end and no padding. A convolution gathers each row's
neighbours and multiplies once, so tracks of any length share a batch and cannot see each other.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, relu

from napari_uandme.data.steps import bounds_of, owners
from napari_uandme.network.features import ENERGIES, PLAIN, WINDOW, Conditions, Features

# Columns of the output. Lengths are in the encoder's unit.
CHANGE, ALPHA, LOG_K, FOREIGN, BOUND, LOG_NOISE = range(6)
KIND, MECHANISM, OUTPUTS = slice(6, 11), slice(11, 16), 16


@dataclass(frozen=True)
class Shape:
    widths: tuple[int, ...] = (48, 64, 64, 96, 96, 96)
    decoder: int = 48
    filters: int = 24
    summary: int = 64
    channels: int = ENERGIES + PLAIN
    conditions: int = len(Conditions._fields)
    outputs: int = OUTPUTS


class Scale:
    """Row indices at one resolution. Spare rows, which nothing reads, round their number up."""

    def __init__(self, lengths: np.ndarray, group_sizes: np.ndarray, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(rounded_up(array)).to(device)

        bounds, coarse = bounds_of(lengths), bounds_of((lengths + 1) // 2)
        track = owners(bounds)
        row, first, last = np.arange(len(track)), bounds[:-1][track], bounds[1:][track] - 1
        after, even = np.minimum(row + 1, last), (row - first) % 2 == 0
        self.rows, self.track = len(track), tensor(track)
        self.lengths = torch.from_numpy(lengths.astype(np.float32)[:, None]).to(device)
        self.triples = tensor(np.column_stack([np.maximum(row - 1, first), row, after]))
        self.pairs = tensor(np.column_stack([row[even], after[even]]))
        self.parent = tensor(coarse[track] + (row - first) // 2)
        self.member = None  # (rows, experiments), unless each track is an experiment of its own
        if len(group_sizes) < len(lengths):
            group = owners(bounds_of(group_sizes))[track]
            self.member = tensor(np.eye(len(group_sizes), dtype=np.float32)[group])

    def track_mean(self, x: Tensor) -> Tensor:
        sums = self.lengths.new_zeros(len(self.lengths), x.shape[1])
        return sums.index_add_(0, self.track[: self.rows], x[: self.rows].float()) / self.lengths

    def group_mean(self, x: Tensor) -> Tensor:
        if self.member is None:
            return self.track_mean(x)
        return self.member.T @ x.float() / self.member.sum(dim=0)[:, None]

    def add_by_group(self, x: Tensor, values: Tensor) -> Tensor:
        if len(values) == 1:
            return x.add_(values.to(x.dtype))
        spread = values.index_select(0, self.track) if self.member is None else self.member @ values
        return x.add_(spread.to(x.dtype))


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it would be far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        tells = device.type == "cpu" and hasattr(torch.cpu, "get_capabilities")  # an older torch does not
        native = tells and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def rounded_up(array: np.ndarray) -> np.ndarray:
    """With rows of zeros, up to one of a few lengths: the fastest matrix products are compiled for each shape."""
    multiple = 1 << max(len(array).bit_length() - 4, 0)
    return np.concatenate([array, np.zeros((-len(array) % multiple, *array.shape[1:]), array.dtype)])


def gather(x: Tensor, index: Tensor) -> Tensor:
    """Rows side by side: (len(index), index.shape[1] * channels)."""
    return x.index_select(0, index.flatten()).view(len(index), -1)


class Dense(nn.Linear):
    """Works in the precision of its input."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self.weight.to(x.dtype), self.bias.to(x.dtype))


def linear(inputs: int, outputs: int, gain: float = 1.0) -> Dense:
    layer = Dense(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


class Summarise(nn.Module):
    """Folds averaged activations into a summary."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.hidden, self.out = linear(inputs + width, 2 * width, 1.4), linear(2 * width, width, 0.7)

    def forward(self, summary: Tensor, mean: Tensor) -> Tensor:
        update = self.out(relu(self.hidden(torch.cat([summary, mean], dim=1))))
        return layer_norm(summary + update, summary.shape[1:])


class UNet(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        widths, wide, summary = shape.widths, shape.decoder, shape.summary
        deepest = len(widths) - 1
        taper = torch.exp(
            -(((torch.arange(WINDOW) - WINDOW // 2) / torch.linspace(1, 5, shape.filters)[:, None]) ** 2)
        )
        self.filters = nn.Parameter(
            nn.functional.normalize(torch.randn(shape.filters, WINDOW) * taper, dim=1)
        )
        self.conditions = linear(shape.conditions, summary, 2)
        inputs = [shape.filters + shape.channels, *(2 * width for width in widths)]
        self.enter = nn.ModuleList(linear(a, b, 1.2) for a, b in zip(inputs, widths, strict=False))
        self.encode = nn.ModuleList(linear(3 * width, width, 0.6) for width in widths)
        self.steer = nn.ModuleList(linear(summary, width, 0.2) for width in (widths[0], *widths))
        self.summarise = nn.ModuleList(Summarise(w, summary) for w in (widths[0], widths[2], widths[4], wide))
        self.whole_track = Summarise(widths[1] + widths[-1], summary)
        # Full-scale skips: one projection of all finer encoder nodes, and one of each coarser decoder node.
        self.from_finer = nn.ModuleList(linear(sum(widths[: s + 1]), wide, 0.8) for s in range(deepest))
        self.from_coarser = nn.ModuleList(linear(wide, wide * s, 0.4) for s in range(1, deepest))
        self.from_bridge = linear(widths[-1] + summary, wide * deepest, 0.4)
        self.decode = nn.ModuleList(linear(3 * wide, wide, 0.6) for _ in range(deepest))
        self.steer_last = linear(summary, wide, 0.2)
        self.refine = linear(3 * wide, wide, 0.6)
        self.head, self.head_summary = linear(wide, shape.outputs, 0.1), linear(summary, shape.outputs, 0.1)

    @property
    def device(self) -> torch.device:
        return self.filters.device

    def forward(
        self, features: Features, known: list[Tensor] | None = None, precision: torch.dtype = torch.float32
    ) -> tuple[Tensor, list[Tensor]]:
        """(rows, outputs), and the experiments' summaries.

        Call it through `devices`. Given the `known` summaries of an earlier call, each track's output depends
        on no other in the batch.
        """
        device = self.filters.device
        windows, energies, plain, floor, conditions = (
            torch.from_numpy(array).to(device) for array in (*features[:4], features.conditions)
        )
        count, wide = len(self.shape.widths), self.shape.decoder
        scales = [Scale(-(-features.lengths // 2**s), features.group_sizes, device) for s in range(count)]
        summaries = [self.conditions(conditions)]

        def summarise(x: Tensor, scale: Scale) -> None:
            stage = len(summaries) - 1
            update = self.summarise[stage]
            summaries.append(
                known[stage + 1].to(device) if known else update(summaries[-1], scale.group_mean(x))
            )

        filtered = (windows @ self.filters.T).square().sum(dim=1)
        x = torch.cat([(filtered + floor).log() * 0.5, (energies + floor).log() * 0.5, plain], dim=1)
        x = nn.functional.pad(x.to(precision), (0, 0, 0, len(scales[0].track) - len(x)))
        encoded, finer = [], []
        for s, scale in enumerate(scales):
            x = self.enter[s](gather(x, scales[s - 1].pairs) if s else x)
            x = scale.add_by_group(x, self.steer[s + 1](summaries[-1])).relu_()
            update = self.encode[s](gather(x, scale.triples))
            if s == 0:
                summarise(x, scale)
                update = scale.add_by_group(update, self.steer[0](summaries[-1]))
            x = (update + x).relu_()
            encoded.append(x)
            if s in (2, 4):
                summarise(x, scale)
            if s == 0:
                finer.append(x)
            elif s < count - 1:
                pooled = gather(finer[-1], scales[s - 1].pairs).chunk(2, dim=1)
                finer.append(torch.cat([(pooled[0] + pooled[1]) * 0.5, x], dim=1))

        means = torch.cat([scales[1].track_mean(encoded[1]), scales[-1].track_mean(x)], dim=1)
        group = torch.from_numpy(owners(bounds_of(features.group_sizes))).to(device)
        whole = self.whole_track(summaries[-1].index_select(0, group), means)
        # Holds, side by side, what all coarser nodes send to each finer one.
        coarser = self.from_bridge(
            torch.cat([x, whole.index_select(0, scales[-1].track).to(precision)], dim=1)
        )
        for s in reversed(range(count - 1)):
            scale = scales[s]
            coarser, arriving = coarser.index_select(0, scale.parent).split([wide * s, wide], dim=1)
            x = self.from_finer[s](finer[s]).add_(arriving)
            if s == 0:
                x = scale.add_by_group(x, self.steer_last(summaries[-1]))
            x = x.relu_()
            x = self.decode[s](gather(x, scale.triples)).add_(x).relu_()
            if s == 1:
                summarise(x, scale)
            if s:
                coarser = self.from_coarser[s - 1](x).add_(coarser)
        x = self.refine(gather(x, scales[0].triples)).add_(x).relu_()
        output = scales[0].add_by_group(self.head(x.float()), self.head_summary(summaries[-1]))
        return output[: scales[0].rows], summaries
