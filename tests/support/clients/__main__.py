"""Install every client ahead of the tests."""

from support.clients import CLIENTS

for client in CLIENTS:
    print(client.install())
