# Starts the agent, inside the sandbox. The arguments are as `env` takes them.
export PATH="$kit/bin:$PATH"
