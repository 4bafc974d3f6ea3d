package vec

import "golang.org/x/sys/cpu"

// supported lists the kernels that this processor runs, fastest first.
func supported() []kernels {
	var sets []kernels
	if cpu.X86.HasAVX512F {
		sets = append(sets, kernels{
			"AVX-512", 64, 16, widePanelAVX512, narrowPanelAVX512,
			innerAVX512, addScaledAVX512, tanhAVX512, tanhBackwardAVX512, cellAVX512, cellBackwardAVX512,
		})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, kernels{
			"AVX2", 16, 8, widePanelAVX2, narrowPanelAVX2,
			innerAVX2, addScaledAVX2, tanhAVX2, tanhBackwardAVX2, cellAVX2, cellBackwardAVX2,
		})
	}
	return append(sets, portable)
}
