"""The only code that talks to models: settings, providers, retries and usage."""
