/* Above each function: its transformations with g++ -O2, or "left:" and words of a reason. */
#include <algorithm>
#include <vector>

#include "matrices.hpp"

/* hoisting versioning */
void relax(std::vector<std::vector<int>> &d, std::size_t n, std::size_t i, std::size_t k)
{
    for (std::size_t j = 0; j < n; j++)
        d[i][j] = std::min(d[i][j], d[i][k] + d[k][j]);
}

/* simd_reduction */
double squares(const std::vector<double> &v)
{
    double sum = 0;
    for (std::size_t i = 0; i < v.size(); i++)
        sum += v[i] * v[i];
    return sum;
}

/* interchange simd versioning */
void add(View<float> &a, const View<float> &b)
{
    for (std::size_t j = 0; j < a.columns(); j++)
        for (std::size_t i = 0; i < a.rows(); i++)
            a(i, j) += b(i, j);
}

template <typename T>
/* simd_reduction */
T total(const T *x, int n)
{
    T sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    return sum;
}
template long double total(const long double *, int);
template float total(const float *, int);
template double total(const double *, int);

/* simd_reduction */
float norm(const std::vector<float> &v)
{
    float sum = 0;
    for (float x : v)
        sum += x * x;
    return sum;
}

/* simd */
void halve(std::vector<std::vector<float>> &rows)
{
    for (auto &row : rows)
        for (auto &x : row)
            x /= 2;
}

/* interchange simd versioning */
void column_sums(const std::vector<std::vector<float>> &rows, float *sums, int n)
{
    for (int j = 0; j < n; j++)
        for (const auto &row : rows)
            sums[j] += row[j];
}

/* distribution interchange simd tiling versioning */
void horner(std::vector<float> &values, const std::vector<float> &factors)
{
    for (auto &x : values) {
        float sum = 0;
        for (float factor : factors)
            sum = sum * x + factor;
        x = sum;
    }
}

/* fusion */
double smooth(std::vector<double> &v)
{
    double mean = 0, power = 0;
    for (auto &x : v)
        x = mean = mean / 2 + x;
    for (double x : v)
        power = power / 2 + x * x;
    return power;
}

template <class T> T sign(const T &a, const T &b) { return b < 0 ? -a : a; }

/* distribution hoisting interchange simd tiling versioning */
void reflect(Rows &a, int n)
{
    int i, j, k, l;
    float s, f;
    for (i = 0; i < n; i++) {
        l = i + 1;
        f = 1;
        a[i][i] = sign(__builtin_sqrtf(a[i][i]), f);
        for (j = l; j < n; j++) {
            for (s = 0, k = i; k < n; k++)
                s += a[k][i] * a[k][j];
            f = s / 2;
            for (k = i; k < n; k++)
                a[k][j] += f * a[k][i];
        }
    }
}

/* left: cannot be tested before the loop */
void shift_down(float **a, int n)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            if (i > 0)
                a[i][j] = a[i - 1][j];
}

#define ADD(to, value) do { to += value; } while (0)

/* simd versioning */
void shift(float *a, const float *b, const int &n)
{
    for (int i = 0; i < n; i++)
        ADD(a[i], b[i]);
}

/* simd_reduction */
float rounds(const float *x, int n, float limit)
{
    int i;
    float sum = 0;
    while (true) {
        if (sum > limit)
            break;
        for (i = 0; i < n; i++)
            sum += x[i];
    }
    return sum;
}

/* left: checks its arguments */
void checked(std::vector<float> &v, int n)
{
    for (int i = 0; i < n; i++)
        v.at(i) *= 2;
}

struct Table {
    int j;
    float (*cells)[1000];
    void increment(int n);
};

/* left: j hides something else */
void Table::increment(int n)
{
    for (int i = 0; i < j; i++)
        for (int j = 0; j < n; j++)
            cells[j][i] += 1;
}
