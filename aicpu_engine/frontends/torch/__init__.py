"""PyTorch's exported programs (.pt2). Only their JSON is read, so torch is not needed and nothing is unpickled."""
