"""What every model's rounds share: the weight update, numbers that never underflow, the losses and the bookkeeping."""
