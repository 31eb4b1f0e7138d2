// Runs a program in another root, as container tools do.
package main

import (
	"os"
	"os/exec"
	"syscall"
)

func main() {
	command := exec.Command(os.Args[1])
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Chroot: "root"}
	if err := command.Run(); err != nil {
		panic(err)
	}
}
