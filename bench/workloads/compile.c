/* What cc1 compiles: loops, recursion and a switch, with no header to find. */

unsigned long count_primes(unsigned char *composite, unsigned long limit)
{
	unsigned long count = 0;
	for (unsigned long n = 2; n < limit; n++) {
		if (composite[n])
			continue;
		count++;
		for (unsigned long multiple = n * n; multiple < limit; multiple += n)
			composite[multiple] = 1;
	}
	return count;
}

long evaluate(const char **at)
{
	switch (*(*at)++) {
	case '-':
		return -evaluate(at);
	case '+':
		return evaluate(at) + evaluate(at);
	case '*':
		return evaluate(at) * evaluate(at);
	default:
		return (*at)[-1] - '0';
	}
}
