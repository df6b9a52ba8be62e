"""Backtests: rank past commits again, and compare the rankings with the defects that were fixed later."""
