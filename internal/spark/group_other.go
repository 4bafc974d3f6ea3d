//go:build !unix

package spark

import (
	"os"
	"os/exec"
)

func setApart(*exec.Cmd) {}

func endGroup(leader *os.Process, _ bool) { _ = leader.Kill() }
