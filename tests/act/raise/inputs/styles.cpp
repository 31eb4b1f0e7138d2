/* The ways in which people write C++, and traps. The comment above each case says what it must be
 * raised to, or "left". */
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "case.h"
#include "matrices.hpp"

using std::size_t;
using Vector = std::vector<double>;

static size_t count(int n) { return n > 0 ? n : 0; }

static void multiply(const Vector &a, const Vector &b, Vector &c, size_t m, size_t n, size_t p)
{
    for (size_t i = 0; i < m; ++i)
        for (size_t j = 0; j < n; ++j) {
            double sum{};
            for (size_t k = 0; k < p; ++k)
                sum += a[i * p + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

template <typename T, int Scale> static void scaled(int m, int n, const T *a, const T *x, T *y)
{
    for (int i = 0; i < m; i++) {
        T sum = T();
        for (int k = 0; k < n; k++)
            sum += a[i * n + k] * x[k];
        y[i] += Scale * sum;
    }
}

template <class M> static void product(const M &a, const M &b, M &c)
{
    for (size_t i = 0; i < c.rows(); i++)
        for (size_t k = 0; k < a.columns(); k++)
            for (size_t j = 0; j < c.columns(); j++)
                c(i, j) += a(i, k) * b(k, j);
}

namespace model {
int width;

class Layer {
    int inputs, outputs;
    const double *weights;
    const double &gain;

public:
    Layer(int n, int m, const double *w, const double &g) : inputs(n), outputs(m), weights(w), gain(g) {}
    double weight(int o, int i) const { return weights[o * inputs + i]; }
    void forward(const double *x, double *y) const
    {
        for (int o = 0; o < outputs; o++)
            for (int i = 0; i < inputs; i++)
                y[o] += gain * weight(o, i) * x[i];
    }
};
}

static void bump(int &value) { value++; }

template <class T> struct Traits {
    static constexpr int value = sizeof(T) / 4;
    enum { step = sizeof(T) / 4 };
};
template <class T> constexpr int lanes = sizeof(T) / 4;
enum { step = 1 };

template <class U> struct Solver {
    template <class T, auto Step> void add(int m, int n, const U *a, const U *x, U *y)
    {
        for (int i = 0; i < m; i++)
            for (int k = 0; k < n; k++)
                y[i] += a[i * n + k] * (T)x[k * Step] * (Step - 2);
    }
};

static void abbreviated(int n, auto factor, const auto *a, auto &&x, double *y)
{
    using Kind = decltype(factor);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            y[i] += a[i * n + k] * (Kind)x[k];
}

static void shadowed(int n, auto factor, const double *a, double *y)
{
    using Sum = decltype(factor);
    for (double factor = 0; factor < 1; factor++)
        for (int k = 0; k < n; k++)
            y[0] += a[k] * (Sum)a[k + 1];
}

extern "C" {

/* gemm */
void vectors(PARAMETERS)
{
    Vector a(A, A + 99), b(B, B + 99), c(C, C + 99);
    multiply(a, b, c, count(m), count(n), count(p));
    std::copy(c.begin(), c.end(), C);
}

/* gemv */
void instantiations(PARAMETERS)
{
    int whole[3][64] = {{1, 2, 3}, {4, 5}};
    scaled<double, 2>(m, n, A, B, C);
    scaled<float, 3>(m, n, F, G, H);
    scaled<int, 2>(m, n, whole[0], whole[1], whole[2]);
    out[0] = whole[2][0];
}

/* gemm */
void private_members(PARAMETERS)
{
    View<double> a(A, count(m), count(p)), b(B, count(p), count(n)), c(C, count(m), count(n));
    product(a, b, c);
}

/* gemm */
void accessor_by_value(PARAMETERS)
{
    const FromOne a(A, m), b(B, p);
    FromOne c(C, m);
    for (int j = 1; j <= n; j++)
        for (int k = 1; k <= p; k++)
            for (int i = 1; i <= m; i++)
                c(i, j) += a(i, k) * b(k, j);
}

/* gemm */
void row_pointers(PARAMETERS)
{
    View<double> a(A, count(m), count(p)), b(B, count(p), count(n)), c(C, count(m), count(n));
    for (size_t i = 0; i < c.rows(); i++)
        for (size_t j = 0; j < c.columns(); j++) {
            double &result = c[i][j];
            for (size_t k = 0; k < a.columns(); k++)
                result += a[i][k] * b[k][j];
        }
}

/* gemv */
void members(PARAMETERS)
{
    model::Layer(n, m, A, D[0]).forward(B, C);
    model::Layer(n, m, A, C[1]).forward(B, C);
}

/* gemv */
void table_of_spans(PARAMETERS)
{
    std::vector<std::span<double>> rows;
    for (int i = 0; i < m; i++)
        rows.emplace_back(A + i * 9, count(n));
    for (size_t i = 0; i < rows.size(); i++) {
        const auto &row = rows[i];
        for (int k = 0; k < n; k++)
            C[i] += row[k] * B[k];
    }
}

/* gemm */
void arrays(PARAMETERS)
{
    std::array<std::array<double, 4>, 4> a, c{};
    std::copy(A, A + 16, &a[0][0]);
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            for (int k = 0; k < 4; k++)
                c[i][j] += a[i][k] * B[k * 4 + j];
    std::copy(&c[0][0], &c[0][0] + 16, C);
}

/* gemv */
void range_for(PARAMETERS)
{
    std::span<double> x(B, count(n)), y(C, count(m));
    size_t at = 0;
    for (double &result : y)
        for (auto value : x)
            result += A[at++] * value;
    out[0] = at;
}

/* dot */
void in_lambda(PARAMETERS)
{
    double sum = 1;
    auto add = [&](int length) {
        for (int k = 0; k < length; k++)
            sum += A[k] * B[k];
    };
    add(n);
    out[0] = sum;
}

/* gemv */
void lambda_as_index(PARAMETERS)
{
    auto at = [&](int i, int k) { return i * n + k; };
    for (int i = 0; i < std::min(m, 6); i++)
        for (int k = 0; k < n; k++)
            C[i] += A[at(i, k)] * B[k];
}

/* gemv */
void smart_pointer(PARAMETERS)
{
    auto y = std::make_unique<double[]>(9);
    for (int i = 0; i < m; i++)
        for (int k = 0; k < n; k++)
            y[i] += A[i * n + k] * B[k];
    std::copy(y.get(), y.get() + 9, C);
}

/* gemv */
void qualified_name(PARAMETERS)
{
    int width = 2;
    model::width = n;
    for (int i = 0; i < m; i++)
        for (int k = 0; k < model::width; k++)
            C[i] += A[i * model::width + k] * B[k * width];
}

/* any */
void counter_seen_through_reference(PARAMETERS)
{
    int k = 0;
    const int &seen = k;
    for (k = 0; k < n; k++)
        out[0] += A[k] * B[seen];
    out[1] = seen;
}

/* any */
void counter_read_later_by_reference(PARAMETERS)
{
    int k = 0;
    const int &largest = std::max(k, m);
    auto last = [&k] { return k; };
    for (k = 0; k < n; k++)
        out[0] += A[k] * B[k];
    out[1] = last() + largest;
}

/* any */
void counter_read_by_handler(PARAMETERS)
{
    int k = 0;
    try {
        for (k = 0; k < n; k++)
            out[0] += A[k] * B[k];
        Vector().at(1);
        k = 0;
    } catch (...) {
        out[1] = k;
    }
}

/* any */
void counter_passed_by_reference(PARAMETERS)
{
    for (int k = 0; k < n; k++) {
        out[0] += A[k] * B[k];
        bump(k);
    }
}

/* any */
void stale_capture(PARAMETERS)
{
    int step = 1;
    auto at = [=](int k) { return k * step; };
    step = 2;
    for (int k = 0; k < n; k++)
        out[0] += A[at(k)] * B[k * step];
}

/* any */
void shadowed_capture(PARAMETERS)
{
    int step = 1;
    auto at = [&](int k) { return k * step; };
    for (int step = 2; step < 3; step++) {
        bump(m);
        for (int k = 0; k < n; k++)
            out[0] += A[at(k)] * B[k * step];
    }
}

/* any */
void copy_bound_to_reference(PARAMETERS)
{
    const FromOne c(C, 1);
    for (int i = 0; i < m; i++) {
        const double &old = c(i + 1, 1);
        for (int k = 0; k < n; k++)
            C[i] += A[i * n + k] * B[k];
        D[i] = old;
    }
}

/* any */
void hidden_member(PARAMETERS)
{
    Derived a{{A, n}, 2};
    for (int i = 0; i < m; i++)
        for (int k = 0; k < n; k++)
            C[i] += a.at(i, k) * B[k * a.width];
}

/* any */
void virtual_accessor(PARAMETERS)
{
    Reversed reversed(A);
    Plain &a = reversed;
    for (int k = 0; k < n; k++)
        out[0] += a(k) * B[k];
}

/* any */
void packed_triangle(PARAMETERS)
{
    Packed a(A);
    for (int i = 0; i < m; i++)
        for (int k = 0; k <= i; k++)
            C[i] += a(i, k) * B[k];
}

/* any */
void condition_with_start(PARAMETERS)
{
    for (int k = 0; k < n; k++)
        if (m; p > 2)
            out[0] += A[k] * B[k];
}

/* dot */
void dependent_constants(PARAMETERS)
{
    [&]<class T>(T *x) {
        for (int k = 0; k < n * lanes<T>; k++)
            out[0] += x[k * Traits<T>::step] * B[k * Traits<T>::value];
    }(A);
}

/* any */
void alias_in_the_loop(PARAMETERS)
{
    using Own = Traits<float>;
    for (int k = 0; k < n * Own::value; k++) {
        using Own = Traits<double>;
        out[0] += A[k * Own::value] * B[k];
    }
}

/* gemv */
void member_template(PARAMETERS)
{
    Solver<double>().add<double, 1>(m, n, A, B, C);
    Solver<double>().add<double, 1u>(m, n, A, B, D);
    Solver<double>().add<bool, 1>(m, n, A, B, C);
}

/* gemv */
void auto_parameters(PARAMETERS)
{
    abbreviated(n, 1.0, A, B, C);
    abbreviated(n, true, A, B, D);
    shadowed(n, 1.0, A, out);
    shadowed(n, true, A, out);
}

/* dot */
void generic_lambda(PARAMETERS)
{
    double sum = 0;
    auto add = [&](auto kind, auto *x) {
        using Kind = decltype(kind);
        for (int k = 0; k < n; k++)
            sum += x[k] * (Kind)B[k];
    };
    add(1.0, A);
    add(true, A);
    out[0] = sum;
}
}
