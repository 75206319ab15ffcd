"""The servers that Greenroom starts for itself (Postgres, Valkey and Ollama), its folders and its logs."""
