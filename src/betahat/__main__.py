"""`python -m betahat`, for where the `betahat` script is not on the path."""

from betahat.cli import main

if __name__ == "__main__":
    main()
