"""What tests share: scripted models, real clients and scratch folders."""
