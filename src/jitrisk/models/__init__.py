"""The risk models, and the review order that follows from their scores. No input or output."""
