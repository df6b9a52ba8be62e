"""Has a language model read a change: the prompt, the backends and the validation of answers."""
