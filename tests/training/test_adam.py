import torch

from safe_control.training.adam import BETAS, EPSILON, Adam


def test_it_takes_the_steps_of_torchs_adam():
    generator = torch.Generator().manual_seed(0)
    ours = [torch.randn(3, 5, generator=generator, requires_grad=True) for _ in range(2)]
    theirs = [each.detach().clone().requires_grad_() for each in ours]
    quick, usual = Adam(ours, 0.1), torch.optim.Adam(theirs, 0.1, BETAS, EPSILON)
    for step in range(6):
        count = 1 + step % 2  # a parameter without a gradient stays as it is
        gradients = [torch.randn(5, 3, generator=generator).T for _ in range(count)]
        quick.apply(ours[:count], gradients)
        usual.zero_grad()
        for parameter, gradient in zip(theirs, gradients, strict=False):
            parameter.grad = gradient
        usual.step()
    torch.testing.assert_close(ours, theirs)
