"""What a bot can work out from its own ticks. The same kernels serve live play and training."""
