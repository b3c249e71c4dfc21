/* The search for a PSB. Wherever one lies, it covers a whole word of any 8-byte grid, so only
 * those words are compared: with the pattern, and with the pattern shifted by a byte. */
#include "pt/packet.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define PATTERN_WORD 0x8202820282028202
#define SHIFTED_WORD 0x0282028202820282

/* Gives the offset of the first such word on the grid that starts at @at, or else @size. */
typedef size_t word_finder(const uint8_t *bytes, size_t at, size_t size);

static size_t find_word_portable(const uint8_t *bytes, size_t at, size_t size)
{
	for (; size - at >= sizeof(uint64_t); at += sizeof(uint64_t)) {
		uint64_t word = load_u64(bytes + at);
		if (word == PATTERN_WORD || word == SHIFTED_WORD)
			return at;
	}
	return size;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static size_t find_word_avx2(const uint8_t *bytes, size_t at,
							     size_t size)
{
	enum { STEP = 4 * sizeof(__m256i) };
	const __m256i pattern = _mm256_set1_epi64x((long long)PATTERN_WORD);
	const __m256i shifted = _mm256_set1_epi64x(SHIFTED_WORD);

	for (; size - at >= STEP; at += STEP) {
		__m256i hits = _mm256_setzero_si256();
#pragma GCC unroll 4
		for (size_t i = 0; i < STEP; i += sizeof(__m256i)) {
			__m256i words = _mm256_loadu_si256((const __m256i_u *)(bytes + at + i));
			hits |= _mm256_cmpeq_epi64(words, pattern) |
				_mm256_cmpeq_epi64(words, shifted);
		}
		if (_mm256_movemask_epi8(hits))
			break;
	}
	return find_word_portable(bytes, at, size);
}
#endif

static const uint8_t *find_with(word_finder *find_word, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; (at = find_word(bytes, at, size)) < size;) {
		at += load_u64(bytes + at) == SHIFTED_WORD;
		while (size - at >= 2 && load_u16(bytes + at) == (uint16_t)PATTERN_WORD)
			at += 2;
		if (at >= PT_PSB_SIZE &&
		    !memcmp(bytes + at - PT_PSB_SIZE, PT_PSB_BYTES, PT_PSB_SIZE))
			return bytes + at - PT_PSB_SIZE;
	}
	return NULL;
}

const uint8_t *pt_find_psb_portable(const uint8_t *bytes, size_t size)
{
	return find_with(find_word_portable, bytes, size);
}

const uint8_t *pt_find_psb(const uint8_t *bytes, size_t size)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return find_with(find_word_avx2, bytes, size);
#endif
	return pt_find_psb_portable(bytes, size);
}
