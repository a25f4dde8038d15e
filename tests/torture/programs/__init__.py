"""Random programs, compared between wick's CPU, a device, a replay and PyTorch."""
