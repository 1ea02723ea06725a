//go:build !edge && unix

package main

import (
	"bufio"
	"bytes"
	"os"
	"strings"
	"testing"
	"time"
)

func TestALogThatNobodyReadsKeepsNobodyOut(t *testing.T) {
	r := sampleDoorRig(t)
	unread, log, err := os.Pipe()
	r.check(err)
	defer unread.Close()
	defer log.Close()
	r.check(log.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
	if _, err := log.Write(make([]byte, 2<<20)); err == nil {
		t.Fatal("the pipe is not full")
	}

	face := r.join(r.sampleVisitor(0))
	cmd := r.command("watch", "--allow-photos", "--every-frame")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(append(bytes.Clone(face[:2000]), bytes.Repeat(face, 12)...)), log // A damaged frame comes first.
	stdout, err := cmd.StdoutPipe()
	r.check(err)
	r.check(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.Contains(line, `"granted"`) {
		t.Errorf("got %q, %v", line, err)
	}
}
