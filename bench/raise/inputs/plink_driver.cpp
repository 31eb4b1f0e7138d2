// Calls PLINK's singular value decomposition on a tall matrix, as its linear regression does, and prints a hash
// of the result. The argument is the number of rows.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

typedef std::vector<std::vector<double>> Matrix;
bool svdcmp(Matrix &a, std::vector<double> &w, Matrix &v);

void error(std::string)
{
    std::abort();
}

int main(int count, char **arguments)
{
    const int rows = count > 1 ? std::atoi(arguments[1]) : 5000, columns = 200;
    Matrix a(rows, std::vector<double>(columns)), v(columns, std::vector<double>(columns));
    std::vector<double> w(columns);
    for (auto &row : a)
        for (double &x : row)
            x = std::rand() % 1000 / 1000.0;
    if (!svdcmp(a, w, v))
        return 1;
    std::size_t hash = 0;
    for (const Matrix &result : {a, v, Matrix{w}})
        for (auto &row : result)
            for (double x : row)
                hash = hash * 31 + std::hash<double>()(x);
    std::printf("%zx\n", hash);
}
