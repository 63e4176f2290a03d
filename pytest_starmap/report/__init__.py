"""Outcomes to text. Everything here is masked before it is cut or escaped."""
