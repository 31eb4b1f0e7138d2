! Loops in the style of new programs. The main program also calls them in the ways that could hurt.
module kernels
  implicit none
  type grid
    real(8), allocatable :: u(:,:), v(:,:)
    integer :: nx, ny
  end type
  type pair
    real(8) :: x, y
  end type
contains
  subroutine pointers(a, b, n)
    real(8), pointer :: a(:,:), b(:,:)
    integer :: n, i, j
    do i = 1, n
      do j = 1, n
        a(i,j) = a(i,j) / 2 + b(i,j)
      end do
    end do
  end subroutine

  subroutine one_record(g)
    class(grid), pointer :: g
    integer :: i, j
    do i = 1, g%nx
      do j = 1, g%ny
        g%u(i,j) = g%v(i,j) + 1
      end do
    end do
  end subroutine

  subroutine two_records(g, h)
    type(grid), target :: g, h
    integer :: i, j
    do i = 2, g%nx
      do j = 1, g%ny - 1
        g%u(i,j) = h%u(i-1,j+1) + 1
      end do
    end do
  end subroutine

  subroutine renamed(x, y, n)
    real(8), pointer :: x(:,:), y(:,:)
    integer :: n, i, j
    associate (a => x, b => y)
      do i = 1, n
        do j = 1, n
          a(i,j) = a(i,j) / 2 + b(i,j)
        end do
      end do
    end associate
  end subroutine

  subroutine stencil(a, b, n)
    integer :: n, i, j
    real(8) :: a(n,n), b(n,n)
    do concurrent (i = 2:n-1, j = 2:n-1) ! inside
      ! four neighbours
      a(i,j) = b(i-1,j) + b(i+1,j) + b(i,j-1) + b(i,j+1)
    end do
  end subroutine

  subroutine index_outlived(a, n)
    integer :: n, i, j
    real(8) :: a(n,n)
    i = 3
    do concurrent (i = 1:n)
      do j = 2, n
        a(i,j) = a(i,j-1) + 1
      end do
    end do
    a(i,1) = 0
  end subroutine

  subroutine sections(u, w, n)
    integer :: n, i, j
    real(8) :: u(3,n,n), w(n,n)
    do i = 1, n
      do j = 1, n
        u(2:3,i,j) = u(1:2,i,j) * w(i,j)
        w(i,j) = sum(u(:,i,j))
      end do
    end do
  end subroutine

  subroutine skewed_sections(u, n)
    integer :: n, i, j
    real(8) :: u(3,n,n)
    do i = 2, n
      do j = 1, n - 1
        u(2:3,i,j) = u(1:2,i-1,j+1) + 1
      end do
    end do
  end subroutine
end module

program main
  use kernels
  integer, parameter :: n = 30
  real(8), target :: x(n+1,n+1), y(n+1,n+1), u(3,n,n)
  type(pair), target :: pairs(n,2*n)
  real(8), pointer :: a(:,:) => null(), b(:,:) => null()
  class(grid), pointer :: g
  call random_init(.true., .true.)
  call random_number(x)
  call random_number(y)
  call random_number(u)
  call random_number(pairs%x)
  call pointers(a, b, 0)
  a => x
  b => y
  call pointers(a, b, n)
  b => x(n+1:1:-1,n+1:1:-1)
  call pointers(a, b, n)
  call renamed(a, b, n)
  a => x(2:,:)
  b => x(:,2:)
  call pointers(a, b, n)
  a => pairs(:,1:n)%x
  b => pairs(:,n:2*n-1)%x
  call pointers(b, a, n)
  allocate(g)
  g%nx = n
  g%ny = n
  g%u = x
  g%v = y
  call one_record(g)
  call two_records(g, g)
  call stencil(y, x, n + 1)
  call index_outlived(x, n + 1)
  call sections(u, y, n)
  call skewed_sections(u, n)
  print *, x, y, u, pairs%x, g%u
end program
