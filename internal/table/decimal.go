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
// as strconv and about three times as fast. It reports false for any other text, and for one in 500 of those.
func quickDecimal(text string) (value float64, ok bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	// Below this, one more digit cannot overflow.
	const roomy = 1e18
	var digits uint64
	i, decimals := 0, 0
	for ; i < len(text) && text[i]-'0' <= 9 && digits < roomy; i++ {
		digits = digits*10 + uint64(text[i]-'0')
	}
	if i+1 < len(text) && text[i] == '.' {
		i++
		decimals = len(text) - i
		for ; i+8 <= len(text) && digits < roomy/1e7; i += 8 {
			eight, ok := eightDigits(text[i:])
			if !ok {
				return 0, false
			}
			digits = digits*1e8 + eight
		}
		for ; i < len(text) && text[i]-'0' <= 9 && digits < roomy; i++ {
			digits = digits*10 + uint64(text[i]-'0')
		}
	}
	switch {
	case i < len(text) || i == 0 || decimals >= len(powersOfTen):
		return 0, false
	case decimals == 0:
		value, ok = float64(digits), true
	case digits < 1<<53: // both are exact, so one division rounds correctly
		value, ok = float64(int64(digits))/powersOfTen[decimals], true
	default:
		value, ok = reciprocals[decimals].times(digits)
	}
	if negative {
		value = -value
	}
	return value, ok
}

// eightDigits reads the first eight bytes of text at once.
func eightDigits(text string) (value uint64, ok bool) {
	const ones = 0x0101010101010101
	word := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(text), len(text))) ^ '0'*ones
	pairs := (word*10 + word>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return (fours*10000 + fours>>32) & 0xffffffff, (word|(word+(0x80-10)*ones))&(0x80*ones) == 0
}

// times rounds the product to the nearest float64, as Eisel and Lemire do. The true product's top
// word is that computed here or one more; it gives up where that could change the rounding.
func (r reciprocal) times(digits uint64) (float64, bool) {
	zeros := bits.LeadingZeros64(digits)
	top, _ := bits.Mul64(digits<<zeros, r.mantissa)
	dropped := 10 + int(top>>63)
	half := uint64(1) << dropped >> 1
	if rest := top & (2*half - 1); rest == half || rest == half-1 {
		return 0, false
	}
	mantissa := (top>>(dropped-1) + 1) >> 1 // its leading bit, and a carry out of it, add to the exponent
	exponent := 64 + dropped - zeros - r.shift + 52 + 1023 - 1
	return math.Float64frombits(uint64(exponent)<<52 + mantissa), true
}
