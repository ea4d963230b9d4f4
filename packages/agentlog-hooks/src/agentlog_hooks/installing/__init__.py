"""What the agents' installers share: the hook's command, and the files that it goes in."""
