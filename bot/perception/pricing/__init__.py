"""What a shot is worth at each angle: the damage that it may do, and the shelter that its shadows give."""
