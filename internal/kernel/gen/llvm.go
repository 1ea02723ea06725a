package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

var (
	encodingPattern = regexp.MustCompile(`encoding: \[0x(..),0x(..),0x(..),0x(..)\]`)
	cyclesPattern   = regexp.MustCompile(`Total Cycles:\s+(\d+)`)
)

// runLLVM gives an LLVM tool the lines that are in ARM's syntax.
func runLLVM(lines []line, tool string, args ...string) (string, error) {
	var source strings.Builder
	for _, l := range lines {
		if l.arm {
			source.WriteString(l.text + "\n")
		}
	}
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(source.String()), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %s, from the llvm package: %w", tool, err)
	}
	return string(out), nil
}

// encodeNEON turns each line in ARM's syntax into a WORD with the mnemonic beside it.
func encodeNEON(lines []line) error {
	out, err := runLLVM(lines, "llvm-mc", "-triple=aarch64", "-show-encoding")
	if err != nil {
		return err
	}
	words := encodingPattern.FindAllStringSubmatch(out, -1)
	for i, l := range lines {
		if !l.arm {
			continue
		}
		if len(words) == 0 {
			return fmt.Errorf("llvm-mc gave too few encodings, ending at %q", l.text)
		}
		w := words[0]
		lines[i].text = fmt.Sprintf("\tWORD $0x%s%s%s%s // %s", w[4], w[3], w[2], w[1], l.text)
		words = words[1:]
	}
	return nil
}

// estimate prints the multiply-adds a cycle that llvm-mca expects of each marked loop. It treats a
// Cortex-A76 as an A57, so the A76's twin for servers, the Neoverse N1, stands in.
func (f family) estimate() error {
	if f.amd64Only {
		return nil
	}
	const iterations = 200
	a := &asm{neon: true}
	f.emit(a)
	for _, loop := range a.hotLoops {
		fmt.Printf("%-24s", loop.name)
		for _, cpu := range []string{"cortex-a72", "neoverse-n1"} {
			out, err := runLLVM(a.lines[loop.from:loop.to], "llvm-mca", "-mtriple=aarch64", "-mcpu="+cpu, "-iterations="+strconv.Itoa(iterations))
			if err != nil {
				return err
			}
			match := cyclesPattern.FindStringSubmatch(out)
			if match == nil {
				return fmt.Errorf("llvm-mca gave no cycle count for %s", loop.name)
			}
			cycles, err := strconv.ParseFloat(match[1], 64)
			if err != nil {
				return err
			}
			fmt.Printf("  %s %5.2f", cpu, float64(loop.multiplyAdds*iterations)/cycles)
		}
		fmt.Println("  multiply-adds a cycle")
	}
	return nil
}
