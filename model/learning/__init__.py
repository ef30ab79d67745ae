"""What every trained part shares: devices, the optimiser and logistic regression."""
