package main

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

func makeStoppable(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// signalToStop sends Ctrl-Break, which stands for every signal here.
func signalToStop(cmd *exec.Cmd, _ syscall.Signal) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid))
}
