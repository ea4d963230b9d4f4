"""Words as ranking sees them: stems, weights and scores. `recall` and `why` both rank by these."""
