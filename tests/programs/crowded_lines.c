/* Lines that run more often than any one of their instructions. */
static long sum;

/* clang-format off */
int main(void)
{
	for (int i = 0; i < 10; i++) for (int j = 0; j < 10; j++) sum++;
	for (int i = 0; i < 10; i++) for (int j = 0; j < i; j++)
		sum++;
	for (int i = 0; i < 50; i++) {
		switch (i % 6) {
		case 0: sum++; break; case 1: sum--; break; case 2: sum += 2; break;
		case 3: sum += 4; break;
		case 4: sum += 5; break;
		}
		switch (i % 7) { case 0: sum++; break; case 1: sum--; break; case 2: sum *= 2; break; case 3: sum /= 2; break; case 4: sum ^= 1; }
		if (i & 1) sum++; else sum--;
	}
	int k = 0;
	while (k < 9) k++; while (k > 2) k--;
	return 0;
}
