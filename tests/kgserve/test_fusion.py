import numpy as np
import pytest
import torch

from kgserve.errors import InvalidInput
from kgserve.fusion import Fusion


def test_it_is_one_matrix_on_the_vectors_then_the_original_features(device):
    fusion = Fusion(1, 2).to(device)
    fusion.load_state_dict({"weight": torch.tensor([[1.0, 2, 3], [4, 5, 6]])})

    fused = fusion(np.array([[1.0], [0]]), torch.tensor([[10.0, 100], [0, 0]], device=device))

    assert fused.tolist() == [[321, 654], [0, 0]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("entities", [(), (0,), (7,), (2, 5, 3)])
def test_it_starts_by_changing_nothing(device, dtype, entities):
    torch.manual_seed(0)
    original = torch.randn(*entities, 6).to(device, dtype)

    assert torch.equal(Fusion(4, 6).to(device, dtype)(torch.randn(*entities, 4), original), original)


def test_it_learns_to_use_the_vectors(device):
    torch.manual_seed(0)
    fusion, vectors, original = Fusion(2, 2).to(device), *torch.randn(2, 50, 2, device=device)
    optimiser = torch.optim.SGD(fusion.parameters(), lr=0.5)

    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(fusion(vectors, original), original - vectors).backward()
        optimiser.step()

    torch.testing.assert_close(fusion.weight.cpu(), torch.tensor([[-1.0, 0, 1, 0], [0, -1, 0, 1]]))


@pytest.mark.parametrize(("vectors", "original"), [((3, 6), (3, 4)), ((2, 4), (3, 6)), ((3, 4), (3, 5))])
def test_swapped_or_unequal_inputs_are_refused(vectors, original):
    with pytest.raises(InvalidInput, match=r"vectors \[\.\.\., 4\], then original features \[\.\.\., 6\]"):
        Fusion(4, 6)(torch.zeros(vectors), torch.zeros(original))
