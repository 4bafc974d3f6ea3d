package table

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"unsafe"
)

var powersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// A reciprocal is 1/10^n as mantissa/2^shift, rounded down, with the mantissa's top bit set.
type reciprocal struct {
	mantissa uint64
	shift    int
}

var reciprocals = func() (all [len(powersOfTen)]reciprocal) {
	power := big.NewInt(1)
	for n := 1; n < len(all); n++ {
		shift := 63 + power.Mul(power, big.NewInt(10)).BitLen()
		scaled := new(big.Int).Lsh(big.NewInt(1), uint(shift))
		all[n] = reciprocal{scaled.Quo(scaled, power).Uint64(), shift}
	}
	return all
}()

// quickDecimal reads the numbers that fill most files, such as 12 and -0.008867766988954431, to the same bits
// as strconv but faster. It reports false for any other text, and for one in 500 of those.
func quickDecimal(text string) (value float64, ok bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	const roomy = 1e18 // below this, one more digit cannot overflow
	var digits uint64
	i, decimals := 0, 0
	for ; i < len(text) && text[i]-'0' <= 9 && digits < roomy; i++ {
		digits = digits*10 + uint64(text[i]-'0')
	}
	if i+1 < len(text) && text[i] == '.' {
		i++
		decimals = len(text) - i
	} else if i < len(text) || i == 0 {
		return 0, false
	}
	switch {
	case decimals >= len(powersOfTen):
		return 0, false
	case decimals >= 8:
		if digits, ok = appendDigits(digits, text[i:]); !ok {
			return 0, false
		}
	default:
		for ; i < len(text); i++ {
			if text[i]-'0' > 9 || digits >= roomy {
				return 0, false
			}
			digits = digits*10 + uint64(text[i]-'0')
		}
	}
	switch {
	case decimals == 0 || digits == 0:
		value, ok = float64(digits), true
	case decimals < 15 && digits < 1<<53: // both are exact, so one division rounds correctly
		value, ok = float64(int64(digits))/powersOfTen[decimals], true
	default:
		value, ok = reciprocals[decimals].times(digits)
	}
	if negative {
		value = -value
	}
	return value, ok
}

// appendDigits reads 8 or more further digits, eight at a time.
func appendDigits(digits uint64, text string) (uint64, bool) {
	bytes := unsafe.Slice(unsafe.StringData(text), len(text))
	rest := bytes
	for ; len(rest) >= 8; rest = rest[8:] {
		eight, ok := eightDigits(binary.LittleEndian.Uint64(rest) ^ '0'*eachByte)
		if !ok || digits >= 1e11 {
			return 0, false
		}
		digits = digits*1e8 + eight
	}
	// How many are left is hard to foresee, so load the last eight and blank those already read.
	left := uint(len(rest)) % 8
	last, ok := eightDigits((binary.LittleEndian.Uint64(bytes[len(bytes)-8:]) ^ '0'*eachByte) &^ (math.MaxUint64 >> (8 * left)))
	overflow, shifted := bits.Mul64(digits, wholePowersOfTen[left])
	digits, carry := bits.Add64(shifted, last, 0)
	return digits, ok && overflow|carry == 0
}

const eachByte = 0x0101010101010101

// eightDigits reads a number from the values of its digits, of which the first is in the lowest byte.
func eightDigits(word uint64) (value uint64, ok bool) {
	pairs := (word*10 + word>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return (fours*10000 + fours>>32) & 0xffffffff, (word|(word+(0x80-10)*eachByte))&(0x80*eachByte) == 0
}

var wholePowersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// times rounds the product to the nearest float64, as Eisel and Lemire do. The true product's top
// word is that computed here or one more; it gives up where that could change the rounding.
func (r reciprocal) times(digits uint64) (float64, bool) {
	zeros := bits.LeadingZeros64(digits)
	top, _ := bits.Mul64(digits<<zeros, r.mantissa)
	dropped := 10 + uint(top>>63)
	half := uint64(1) << (dropped - 1)
	if top&(2*half-1)-(half-1) <= 1 {
		return 0, false
	}
	mantissa := (top>>(dropped-1) + 1) >> 1 // its leading bit, and a carry out of it, add to the exponent
	exponent := 64 + int(dropped) - zeros - r.shift + 52 + 1023 - 1
	return math.Float64frombits(uint64(exponent)<<52 + mantissa), true
}
