"""What every other folder uses: validation, words, subjects, keys, configuration and model clients."""
