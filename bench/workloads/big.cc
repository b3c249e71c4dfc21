#include <algorithm>
#include <map>
#include <string>
#include <vector>

int f(std::vector<std::string> &v)
{
	std::map<std::string, int> m;
	std::sort(v.begin(), v.end());
	for (auto &s : v)
		m[s]++;
	return m.size();
}
