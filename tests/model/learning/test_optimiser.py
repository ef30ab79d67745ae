import torch

from model.learning.optimiser import AdamW


def test_it_steps_exactly_as_torchs_does():
    start = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
    ours, theirs = ([row.clone().requires_grad_() for row in start] for _ in range(2))
    optimiser = AdamW(ours[::2], decay=0.3, beta2=0.99)
    optimiser.add([ours[1]], pace=10)
    oracle = torch.optim.AdamW(theirs[::2], lr=0.01, weight_decay=0.3, betas=(0.9, 0.99), fused=True)
    oracle.add_param_group({"params": [theirs[1]], "lr": 0.1, "weight_decay": 0})
    for step in range(5):
        oracle.zero_grad()
        for rows in (ours, theirs):
            sum(row.sin().sum() for row in rows[: 1 + step]).backward()
        optimiser.step(0.01)
        oracle.step()
    assert torch.equal(torch.stack(ours), torch.stack(theirs))
    assert (torch.stack(ours) != start).all()
