//go:build unix

package spark

import (
	"os"
	"os/exec"
	"syscall"
)

// setApart gives a command its own process group, so that all it starts can be ended with it.
func setApart(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// endGroup must be called before the process is waited for, while the group's id cannot be another's.
func endGroup(leader *os.Process, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-leader.Pid, signal) // it may be gone
}
