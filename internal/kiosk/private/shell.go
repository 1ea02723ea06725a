package private

import (
	"context"
	"os/exec"
	"time"
)

// Shell prepares a command line to run without this process's secrets. When ctx is done, the command and
// its children get SIGTERM, and a second to tidy up.
func Shell(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Env, cmd.WaitDelay = environ(), 2*tidyTime
	cancelAsGroup(cmd)
	return cmd
}

const tidyTime = time.Second
