"""AdamW. The classes of `torch.optim` import torch's compiler, which takes as long as torch itself."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """`state`: each parameter's `step`, `exp_avg` and `exp_avg_sq`, once it has had a gradient."""

    def __init__(self, parameters: Iterable[Tensor], *, decay: float = 0, beta2: float = 0.999) -> None:
        self.state: dict[Tensor, dict[str, Tensor]] = defaultdict(dict)
        self._groups, self._beta2 = [(list(parameters), decay, 1.0)], beta2

    def add(self, parameters: Iterable[Tensor], *, decay: float = 0, pace: float = 1) -> None:
        """More parameters, which learn at `pace` times the rate."""
        self._groups.append((list(parameters), decay, pace))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Follow the gradients, and clear them."""
        for parameters, decay, pace in self._groups:
            gradients = {each: each.grad for each in parameters if each.grad is not None}
            for each in gradients:
                each.grad = None
                if not self.state[each]:
                    moments = {part: torch.zeros_like(each) for part in ("exp_avg", "exp_avg_sq")}
                    self.state[each] = {"step": each.new_zeros(()), **moments}
            adamw(
                list(gradients),
                list(gradients.values()),
                exp_avgs=[self.state[each]["exp_avg"] for each in gradients],
                exp_avg_sqs=[self.state[each]["exp_avg_sq"] for each in gradients],
                max_exp_avg_sqs=[],
                state_steps=[self.state[each]["step"] for each in gradients],
                lr=pace * rate,
                weight_decay=decay,
                beta1=0.9,
                beta2=self._beta2,
                eps=1e-8,
                fused=True,
                amsgrad=False,
                maximize=False,
            )


def falling_rate(peak: float, step: int, steps: int) -> float:
    """Level for half of the steps, then falling in a line to zero."""
    return peak * min(1, 2 * (1 - step / steps))
