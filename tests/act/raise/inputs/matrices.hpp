/* Matrix classes for the C++ cases. */
#pragma once

#include <cstddef>

template <typename T> class View {
    T *data_;
    std::size_t rows_, columns_;

    std::size_t index(std::size_t i, std::size_t j) const { return i * columns_ + j; }

public:
    View(T *data, std::size_t rows, std::size_t columns) : data_(data), rows_(rows), columns_(columns) {}
    std::size_t rows() const { return rows_; }
    std::size_t columns() const { return columns_; }
    T &operator()(std::size_t i, std::size_t j) { return data_[index(i, j)]; }
    const T &operator()(std::size_t i, std::size_t j) const { return data_[index(i, j)]; }
    T *operator[](std::size_t i) { return data_ + i * columns_; }
};

class FromOne {
    double *data;
    int rows;

public:
    FromOne(double *start, int height) : data(start), rows(height) {}
    double &operator()(int i, int j) { return data[(i - 1) + (j - 1) * rows]; }
    double operator()(int i, int j) const { return data[(i - 1) + (j - 1) * rows]; }
};

class Rows {
    float **rows;

public:
    explicit Rows(float **table) : rows(table) {}
    float *operator[](int i) { return rows[i]; }
};

class Packed {
    double *data;

public:
    explicit Packed(double *start) : data(start) {}
    double &operator()(int i, int j) { return data[i * (i + 1) / 2 + j]; }
};

struct Base {
    double *data;
    int width;
    double &at(int i, int j) { return data[i * width + j]; }
};

struct Derived : Base {
    int width;
};

struct Plain {
    double *data;
    explicit Plain(double *start) : data(start) {}
    virtual double &operator()(int i) { return data[i]; }
};

struct Reversed : Plain {
    using Plain::Plain;
    double &operator()(int i) override { return data[-i]; }
};
