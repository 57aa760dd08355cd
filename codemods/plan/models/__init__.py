"""The plan for a program whose models are lowered whole: forward passes, and steps that call them."""
