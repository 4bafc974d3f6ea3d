//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

func makeStoppable(*exec.Cmd) {}

// signalToStop asks a command to stop.
func signalToStop(cmd *exec.Cmd, signal syscall.Signal) error { return cmd.Process.Signal(signal) }
