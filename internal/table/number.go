package table

import (
	"bytes"
	"math"
	"strconv"
)

// scanNumber reads a finite decimal number at s[i:], and returns the offset after it, or -1.
func scanNumber(s []byte, i int, mark byte) (value float32, end int) {
	start, negative := i, false
	if i < len(s) && (s[i] == '-' || s[i] == '+') {
		negative = s[i] == '-'
		i++
	}
	var mantissa uint64
	digits, exponent := -i, 0
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(s[i]-'0')
	}
	if i < len(s) && s[i] == mark && mark != 0 {
		point := i
		for i++; i < len(s) && s[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(s[i]-'0')
		}
		if digits, exponent = digits-1, point+1-i; exponent == 0 && mark == ',' {
			return 0, -1
		}
	}
	if digits += i; digits == 0 {
		return 0, -1
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		var power int
		if power, i = scanExponent(s, i+1); i < 0 {
			return 0, -1
		}
		exponent += power
	}
	// The error of float64 arithmetic is far below what float32 keeps.
	v := float64(mantissa)
	switch {
	case digits > 19 || exponent > 0 || -exponent >= len(powersOfTen):
		return longNumber(s[start:i], i)
	case exponent < 0:
		v /= powersOfTen[-exponent]
	}
	if negative {
		v = 0 - v // "-0" is 0, so that it gives the same model.
	}
	return float32(v), i
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25}

func scanExponent(s []byte, i int) (power, end int) {
	sign := 1
	if i < len(s) && (s[i] == '-' || s[i] == '+') {
		if s[i] == '-' {
			sign = -1
		}
		i++
	}
	for end = -1; i < len(s) && s[i]-'0' <= 9; i, end = i+1, i+1 {
		power = min(power*10+int(s[i]-'0'), 1e8)
	}
	return sign * power, end
}

func longNumber(s []byte, end int) (float32, int) {
	if bytes.IndexByte(s, ',') >= 0 {
		s = bytes.Replace(s, []byte{','}, []byte{'.'}, 1)
	}
	v, err := strconv.ParseFloat(string(s), 64)
	if err != nil || math.Abs(v) > math.MaxFloat32 {
		return 0, -1
	}
	return float32(v) + 0, end
}

// number reads a whole cell with either decimal mark, and returns which it has, or zero.
func number(cell []byte) (value float32, mark byte, ok bool) {
	if rest, found := bytes.CutPrefix(cell, []byte("\u2212")); found {
		cell = append([]byte{'-'}, rest...)
	}
	if i := bytes.IndexAny(cell, ".,"); i >= 0 {
		mark = cell[i]
	}
	value, end := scanNumber(cell, 0, mark)
	return value, mark, end == len(cell)
}

func isNumber(cell []byte) bool {
	_, _, ok := number(cell)
	return ok
}

// mayBeThousands reports whether a number's mark could as well group thousands, as in 1,234.
func mayBeThousands(cell []byte) bool {
	cell = bytes.TrimLeft(cell, "+-\u2212")
	i := bytes.IndexAny(cell, ".,")
	return i >= 1 && i <= 3 && cell[0] != '0' && len(cell) == i+4 && !bytes.ContainsAny(cell, "eE")
}
